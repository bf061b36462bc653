/* Finding a field by its name, in a loader's plan or in a batch, and saying why it is not there. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "loader/batch.h"
#include "loader/loader.h"

typedef const char *(*field_namer)(const void *owner, size_t number);

static const char *name_in_loader(const void *loader, size_t number)
{
    return stoker_loader_field_name(loader, number);
}

static const char *name_in_batch(const void *batch, size_t number)
{
    return stoker_batch_field_name(batch, number);
}

static stoker_status find_field(field_namer namer, const void *owner, const char *name,
                                size_t *number, stoker_error **error)
{
    const char *each;
    for (*number = 0; (each = namer(owner, *number)); ++*number) {
        if (strcmp(each, name) == 0)
            return STOKER_OK;
    }
    buffer list = {0};
    for (size_t i = 0; (each = namer(owner, i)); i++)
        buffer_print(&list, "%s%s", i ? ", " : "", each);
    char *names;
    TRY(buffer_finish(&list, &names, error));
    stoker_status status =
        FAIL_INVALID(error, "there is no field \"%s\"; the fields are %s", name, names);
    free(names);
    return status;
}

size_t stoker_loader_field_count(const stoker_loader *loader)
{
    return loader->remote ? 0 : loader->plan.fields.count + LOADER_FIELDS;
}

const char *stoker_loader_field_name(const stoker_loader *loader, size_t field)
{
    return field < stoker_loader_field_count(loader)
               ? batch_planned_field(&loader->plan, field)->name
               : NULL;
}

stoker_status stoker_loader_find_field(const stoker_loader *loader, const char *name,
                                       const stoker_tensor **row, bool *dense, stoker_error **error)
{
    size_t number;
    TRY(loader_check_local(loader, "describe its fields before a batch", error));
    TRY(find_field(name_in_loader, loader, name, &number, error));
    const plan_value *field = batch_planned_field(&loader->plan, number);
    *row = &field->declared;
    if (dense)
        *dense = value_is_dense(field) || value_is_stacked(field);
    return STOKER_OK;
}

stoker_status stoker_batch_find_dense(const stoker_batch *batch, const char *name,
                                      const stoker_tensor **tensor, stoker_error **error)
{
    size_t number;
    TRY(find_field(name_in_batch, batch, name, &number, error));
    if (batch->fields[number].ragged)
        return FAIL_INVALID(error,
                            "\"%s\" is ragged, since no step fixes its shape; take its rows with "
                            "stoker_batch_find_ragged(), or add resize or pad",
                            name);
    *tensor = &batch->fields[number].dense;
    return STOKER_OK;
}

stoker_status stoker_batch_find_ragged(const stoker_batch *batch, const char *name, int64_t row,
                                       const stoker_tensor **tensor, stoker_error **error)
{
    size_t number;
    TRY(find_field(name_in_batch, batch, name, &number, error));
    if (!batch->fields[number].ragged)
        return FAIL_INVALID(error, "\"%s\" is dense; take it with stoker_batch_find_dense()", name);
    if (row < 0 || row >= batch->rows)
        return FAIL_INVALID(error, "there is no row %" PRId64 " in a batch of %" PRId64, row,
                            batch->rows);
    *tensor = &batch->fields[number].ragged[row].tensor;
    return STOKER_OK;
}
