train: .
names: [leaf, stone]
