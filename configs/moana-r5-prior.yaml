title: "Moana, R5: time against the size of the prior"
pairs:
  amazon: {graph: "{data}/graphs/com_amazon.tsv.gz", nodes: 20000, noise: 0.05, prior: planted}
sweep:
  prior_size: [10, 40, 160, 640]
methods:
  Moana: {method: moana}
metrics: [accuracy, seconds]
plot: {x: prior entries, y: seconds, log: true}
