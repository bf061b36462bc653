stoker_family(
  convert_boxes
  encode_boxes
  filter_boxes
)
