title: "EDNA, Table 2: Erdős–Rényi graphs of mean degree 10"
pairs:
  random: {graph: random, mean_degree: 10}
sweep:
  noise: [0.01, 0.05]  # the paper does not give it
  nodes: [500, 1000, 2000, 4000, 8000]
methods:
  paper mode: {method: edna-paper}
  default: {method: edna}
metrics: [top-1, top-5, seconds]
plot: {x: nodes, y: seconds, log: true}
