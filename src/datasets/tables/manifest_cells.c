/* Reads the files of a manifest in turn, and keeps the cells that are asked for. */
#include "datasets/tables/manifest_cells.h"

#include <stdlib.h>

#include "base/error.h"

/* One file while it is read. */
typedef struct shard_reading {
    table_reader *table;
    int known;                /* How many of its columns have their place. */
    int places[MOST_COLUMNS]; /* Among those of the whole. */
} shard_reading;

static size_t count_names(const char *const *names)
{
    size_t count = 0;
    while (names && names[count])
        count++;
    return count;
}

static stoker_status list_wanted(manifest_cells *cells, const manifest_options *options,
                                 stoker_error **error)
{
    size_t given = count_names(options->columns.values),
           count = given + count_names(options->extra);
    cells->wanted = calloc(count + 1, sizeof *cells->wanted);
    cells->keys = calloc(count + 1, sizeof *cells->keys);
    if (!cells->wanted || !cells->keys)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        cells->wanted[i] = i < given ? options->columns.values[i] : options->extra[i - given];
        if (strchr(cells->wanted[i], '.'))
            cells->keys[cells->key_count++].name = cells->wanted[i];
    }
    return STOKER_OK;
}

static void bind_key(key_column *key, const table_reader *table)
{
    key->keys = NULL;
    if (table_find(table, key->name) >= 0)
        return;
    for (int column = 0; column < table->names.count; column++) {
        const char *keys = heading_keys(key->name, table->names.names[column]);
        if (keys && (!key->keys || keys > key->keys)) {
            key->keys = keys;
            key->outer = column;
        }
    }
}

/* Rows of JSON may lack any name, but a header says what all rows have. */
static bool check_header(const table_reader *whole, table_reader *table)
{
    if (table->is_json != whole->is_json)
        return table_fail(table, "only one of this file and %s is JSON", whole->options.path);
    const table_reader *wider = table->names.count > whole->names.count ? table : whole;
    const table_reader *other = wider == table ? whole : table;
    for (int column = 0; !table->is_json && column < wider->names.count; column++) {
        if (name_set_find(&other->names, wider->names.names[column]) < 0)
            return table_fail(table,
                              "only one of this file and %s has the column \"%s\"; give each "
                              "shard the same header, or read each by itself and concat them",
                              whole->options.path, wider->names.names[column]);
    }
    return true;
}

static bool place_columns(manifest_cells *cells, shard_reading *shard)
{
    table_reader *whole = cells->table, *table = shard->table;
    if (!shard->known && !check_header(whole, table))
        return false;
    for (; shard->known < table->names.count && whole->status == STOKER_OK; shard->known++)
        shard->places[shard->known] = table_add_column(whole, table->names.names[shard->known]);
    for (size_t i = 0; i < cells->key_count; i++)
        bind_key(&cells->keys[i], table);
    return (table->status = whole->status) == STOKER_OK;
}

static void add_key(manifest_cells *cells, key_column *key, table_reader *table, int64_t row,
                    int64_t line)
{
    json_pick *pick = &cells->pick;
    row_cell json = row_at(&table->row, key->outer);
    /* Among JSON, a string or a number simply has no keys. Among text, so has a missing value. */
    bool has_keys = *json.text == '{' || *json.text == '[';
    if (!has_keys && (table->is_json || text_is_missing_number(json.text)))
        return;
    stoker_status status = json_pick_key(pick, json.text, key->keys, table->error);
    if (status != STOKER_OK)
        error_prefix(table->error, "column \"%s\"", table->names.names[key->outer]);
    if (!table_check(table, status) || !pick->found)
        return;
    key->found = true;
    row_cell cell = {pick->text.data, pick->text.length, pick->kind >= TOKEN_STRING,
                     pick->kind >= TOKEN_LIST};
    if (pick->kind != TOKEN_NULL)
        column_add(&key->column, row, cell, line);
}

static void read_shard(manifest_cells *cells, manifest *rows, table_reader *table,
                       int64_t lines_before)
{
    shard_reading shard = {.table = table};
    for (; table_next(table); rows->count++) {
        cells->table = cells->table ? cells->table : table;
        if (shard.known < table->names.count && !place_columns(cells, &shard))
            return;
        int64_t line = lines_before + table->line;
        buffer_add(&rows->lines, &line, sizeof line);
        for (int column = 0; column < table->row.count; column++) {
            int place = shard.places[column];
            if (cells->table->wanted[place])
                column_add(&cells->columns[place], rows->count, table->row.cells[column], line);
        }
        for (size_t i = 0; shard.known && i < cells->key_count && table->status == STOKER_OK; i++) {
            if (cells->keys[i].keys)
                add_key(cells, &cells->keys[i], table, rows->count, line);
        }
    }
    if (cells->table)
        cells->table->json.has_bytes |= table->json.has_bytes | cells->pick.scanner.has_bytes;
}

static stoker_status read_shards(manifest_cells *cells, manifest *rows, table_options options,
                                 const scan_progress *progress, stoker_error **error)
{
    table_shards *shards = &rows->shards;
    options.may_be_empty = shards->files.count > 1;
    for (int64_t i = 0, lines = 0; i < shards->files.count; i++) {
        table_reader *table;
        options.path = shards->files.paths[i];
        shards->lines_before[i] = lines;
        if (table_open(&table, &options, progress, error) == STOKER_OK)
            read_shard(cells, rows, table, lines);
        lines += table ? table->line : 0;
        TRY(table && table == cells->table ? table->status : table_close(table));
        /* A short shard may not show by itself that it has a header. */
        if (cells->table && cells->table->has_header)
            options.header = CHOSEN_YES;
    }
    if (!cells->table || !cells->table->names.count)
        return FAIL(error, STOKER_IO, "%s and the other shards have no samples",
                    shards->files.paths[0]);
    return rows->lines.failed ? FAIL_MEMORY(error) : STOKER_OK;
}

stoker_status manifest_cells_gather(manifest_cells *cells, manifest *rows,
                                    const manifest_options *options, const scan_progress *progress,
                                    stoker_error **error)
{
    TRY(table_shards_find(&rows->shards, options->paths, options->table.root, error));
    TRY(list_wanted(cells, options, error));
    table_options own = options->table;
    own.wanted = options->columns.keys[0] ? cells->wanted : NULL;
    own.path_column = field_map_find(&options->columns, "data");
    TRY(read_shards(cells, rows, own, progress, error));
    table_reader *table = cells->table;
    table->rows = rows->count;
    table->shards = &rows->shards;
    for (int column = 0; column < table->names.count; column++)
        TRY(column_find_files(&cells->columns[column], table->names.names[column], table));
    for (size_t i = 0; i < cells->key_count; i++)
        TRY(column_find_files(&cells->keys[i].column, cells->keys[i].name, table));
    return STOKER_OK;
}

manifest_column *manifest_cells_find(manifest_cells *cells, const char *name, const char **heading)
{
    int column = table_find(cells->table, name);
    *heading = column >= 0 ? cells->table->names.names[column] : name;
    for (size_t i = 0; column < 0 && i < cells->key_count; i++) {
        if (cells->keys[i].found && strcmp(cells->keys[i].name, name) == 0)
            return &cells->keys[i].column;
    }
    return column >= 0 ? &cells->columns[column] : NULL;
}

void manifest_cells_free(manifest_cells *cells)
{
    for (int column = 0; column < MOST_COLUMNS; column++)
        free(cells->columns[column].cells.data);
    for (size_t i = 0; i < cells->key_count; i++)
        free(cells->keys[i].column.cells.data);
    free(cells->keys);
    free(cells->wanted);
    json_pick_free(&cells->pick);
    table_close(cells->table);
}
