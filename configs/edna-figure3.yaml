title: "EDNA, Figure 3: accuracy against noise"
pairs:
  ppi: {graph: ppi}
sweep:
  noise: [0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1]
methods:
  struc2vec: {method: edna-paper, baseline: struc2vec, diffusion: false}
  REGAL: {method: edna-paper, baseline: regal, diffusion: false}
  ndegree: {method: edna-paper, baseline: ndegree, diffusion: false}
  struc2vec + EDNA: {method: edna-paper, baseline: struc2vec}
  REGAL + EDNA: {method: edna-paper, baseline: regal}
  ndegree + EDNA: {method: edna-paper, baseline: ndegree}
  default: {method: edna}
metrics: [top-1]
plot: {x: noise, y: top-1}
