title: "EDNA, Table 3: the ablation at 10% noise"
pairs:
  ppi: {graph: ppi, noise: 0.1}
methods:
  ndegree: {method: edna-paper, diffusion: false}
  diffusion: {method: edna-paper, evolution: false, effort: 0}
  EDNA, one pass: {method: edna-paper, effort: 0}
  diffusion, three passes: {method: edna-paper, evolution: false}
  EDNA, three passes: {method: edna-paper}
  default: {method: edna}
metrics: [top-1, top-5, EC, S3]
seeds: 5
