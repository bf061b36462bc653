stoker_family(
  crop_volume
  flip_volume
  foreground_crop_volume
  random_crop_volume
  resize_volume
)
