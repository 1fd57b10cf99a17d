title: "Moana, R1: node accuracy against noise"
pairs:
  Gr-Qc, authors' prior: {graph: grqc, prior: given}
  Gr-Qc, degree prior: {graph: grqc, prior: degree, prior_size: 200}
  ACM-DBLP, feature prior: {graph: acm-dblp, prior: features, prior_size: 50}
  # In place of the Google+ and Amazon pairs, which are not public. docs/experiments.md says where to get these.
  brightkite, planted prior: {graph: "{data}/graphs/brightkite.tsv.gz", nodes: 20000, prior: planted}
  amazon, planted prior: {graph: "{data}/graphs/com_amazon.tsv.gz", nodes: 20000, prior: planted}
sweep:
  noise: [0, 0.1, 0.2]
methods:
  Moana: {method: moana}
  FINAL-P: {method: final-p}
  cluster FINAL: {method: cluster-final}
  prior alone: {method: prior}
  Umeyama: {method: umeyama}
  default: {method: edna}
metrics: [accuracy]
plot: {x: noise}
