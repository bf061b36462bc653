stoker_family(
  cast
  normalize
)
