/* The read_webdataset operator. */
#include "operators/read/container_reader.h"

static const char *const groupings[] = {"auto", "first_dot", "last_dot", "none", NULL};

static const stoker_parameter parameters[] = {
    SHARD_PARAMETERS,
    CONTAINER_PARAMETERS("The extension of each field's member, with \";\" between choices; "
                         "__key__ and __folder__ give its name and folder, and json.width a key of "
                         "its JSON. By default data is what "
                         "the following decoder takes, or a picture, and label is any cls."),
    {STOKER_PARAMETER("group", CHOICE,
                      "Which members make a sample: those whose names agree up to the first dot, "
                      "as in WebDataset, or up to the last, or each alone. auto takes the first, "
                      "but for names such as cat.1.jpg and cat.2.jpg."),
     .choices = groupings, .default_json = "\"auto\""},
    {0},
};

static stoker_status setup_webdataset(void *state, stoker_setup *setup, stoker_error **error)
{
    container_reader *self = state;
    self->shards.options.group = (grouping)stoker_setup_int(setup, "group", 0);
    self->judges_groups = self->shards.options.group == GROUP_AUTO;
    return container_setup(self, &webdataset_format, &member_schema, setup, error);
}

const stoker_operator read_webdataset_operator = {
    .size = sizeof(stoker_operator),
    .name = "read_webdataset",
    .doc = "Reads tar and zip shards, in which the members that share a name up to its first dot "
           "are a sample.\n\n"
           "Shards are indexed on first use, so any order costs the same. Members of a sample need "
           "not be adjacent. It needs the archive module.",
    .output = "data",
    .parameters = parameters,
    .state_size = sizeof(container_reader),
    .setup = setup_webdataset,
    .release = container_release,
    .reader = &container_reads,
};
