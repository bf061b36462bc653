stoker_family(
  auto_augment
  rand_augment
  timm_rand_augment
  trivial_augment
)
