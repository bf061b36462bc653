stoker_family(
  select
)
