title: "Moana, R5: time against the number of edges"
pairs:
  amazon: {graph: "{data}/graphs/com_amazon.tsv.gz", noise: 0.05, prior: planted}
sweep:
  nodes: [10000, 20000, 40000, 80000, 160000]
methods:
  Moana: {method: moana}
metrics: [accuracy, seconds]
plot: {x: edges, y: seconds, log: true}
