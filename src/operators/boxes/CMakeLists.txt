stoker_family(
  convert_boxes
  convert_oriented_boxes
  encode_boxes
  filter_boxes
)
