stoker_family(
)
