stoker_family(
  select
  set_role
)
