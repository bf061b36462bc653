stoker_family(
  decode_video
  read_clips
)
