stoker_family(
  cutmix
  mixup
  pad
  permute_batch
  stack
)
