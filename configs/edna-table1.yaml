title: "EDNA, Table 1: three baselines before and after, at 5% noise"
pairs:
  ppi: {graph: ppi, noise: 0.05}
methods:
  struc2vec: {method: edna-paper, baseline: struc2vec, diffusion: false}
  REGAL: {method: edna-paper, baseline: regal, diffusion: false}
  ndegree: {method: edna-paper, baseline: ndegree, diffusion: false}
  struc2vec + EDNA: {method: edna-paper, baseline: struc2vec}
  REGAL + EDNA: {method: edna-paper, baseline: regal}
  ndegree + EDNA: {method: edna-paper, baseline: ndegree}
  default: {method: edna}
metrics: [top-1, top-5, EC, S3]
seeds: 5
