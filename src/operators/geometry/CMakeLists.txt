stoker_family(
  center_crop
  crop
  flip
  random_crop
  random_resized_crop
  resize
)
