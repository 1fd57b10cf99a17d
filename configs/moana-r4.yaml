title: "Moana, R4: quality against time"
pairs:
  Gr-Qc, authors' prior: {graph: grqc, prior: given, noise: 0.05}
methods:
  Moana: {method: moana}
  Moana, no last step: {method: moana, refine: false}
  FINAL-P, top-k: {method: final-p, solver: top-k}
  FINAL-P, Chebyshev: {method: final-p, solver: chebyshev}
  FINAL-P, fixed point: {method: final-p, solver: fixed-point}
  cluster FINAL: {method: cluster-final}
  prior alone: {method: prior}
  Umeyama: {method: umeyama}
  default: {method: edna}
metrics: [accuracy, seconds]
plot: {x: seconds, y: accuracy, log: true}
