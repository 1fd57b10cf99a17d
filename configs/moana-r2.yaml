title: "Moana, R2: cluster accuracy by level"
pairs:
  Gr-Qc, authors' prior: {graph: grqc, prior: given, noise: 0.05}
  Gr-Qc, degree prior: {graph: grqc, prior: degree, prior_size: 200, noise: 0.05}
  ACM-DBLP, feature prior: {graph: acm-dblp, prior: features, prior_size: 50}
methods:
  Moana: {method: moana}
  default: {method: edna}
metrics: [level-1, level-2, level-3, level-4, level-5]
