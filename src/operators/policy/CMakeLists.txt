stoker_family(
  auto_augment
  rand_augment
  trivial_augment
)
