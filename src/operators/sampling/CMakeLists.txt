stoker_family(
  balance
  block_shuffle
  reorder
  split
  subset
  weighted
)
