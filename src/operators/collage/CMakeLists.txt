stoker_family(
  copy_paste
  mosaic
  paste
)
