stoker_family(
  pad
  permute_batch
  stack
)
