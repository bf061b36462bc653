stoker_family(
  decode_image
)
