title: "Moana, R3: Zachary's karate club against a shuffled copy"
pairs:
  karate: {graph: karate}
methods:
  Moana: {method: moana, num_levels: 4}
metrics: [accuracy, EC, level-1, level-2, level-3, level-4]
seeds: 5
plot: levels
