#include "engine/derive/ledger.h"

#define VERSION 1 /* of ledgers, layers and key codes */

static json_int_t integer_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

json_t *ledger_find(struct shelf *shelf, const struct derive_chain *chain)
{
    json_t *ledger = shelf->ledger(shelf);
    return integer_at(ledger, "version") == VERSION && json_equal(json_object_get(ledger, "specs"), chain->specs)
               ? ledger
               : nullptr;
}

static int load_stage(struct stage *stage, json_t *saved, struct error *err)
{
    struct shelf *shelf = stage->update->shelf;
    json_t *layer;
    size_t index;
    stage->counter = integer_at(saved, "counter");
    stage->before = json_object_get(saved, "notes");
    json_array_foreach (json_object_get(saved, "layers"), index, layer) {
        int fd = index + SIDES < STAGE_LAYERS ? shelf->open(shelf, json_integer_value(json_array_get(layer, 0))) : -1;
        if (fd < 0)
            return error_set(err, EBADMSG, "a derived table's rows have left the cache");
        if (layer_open(&stage->layers[stage->old_count++], stage->update->run, fd, layer, err) < 0)
            return -1;
    }
    return 0;
}

int ledger_load(struct update *update, struct error *err)
{
    json_t *ledger = ledger_find(update->shelf, update->chain);
    if (!ledger)
        return 0;
    update->resumes = true;
    update->census = census_load(json_object_get(ledger, "census"));
    size_t size = (size_t)integer_at(ledger, "origins") * sizeof(struct origin_file);
    if (buffer_reserve(&update->files, &update->run->memory, size, err) < 0)
        return -1;
    update->files.size = size;
    for (uint32_t i = 0; i < update->chain->count; i++)
        if (load_stage(&update->stages[i], json_array_get(json_object_get(ledger, "stages"), i), err) < 0)
            return -1;
    return 0;
}

static int save_stage(struct stage *stage, json_t *ledger, json_int_t *last_id, struct error *err)
{
    struct shelf *shelf = stage->update->shelf;
    json_t *saved =
        json_pack("{s:[], s:I, s:O*}", "layers", "counter", (json_int_t)stage->counter, "notes", stage->notes);
    if (json_array_append_new(json_object_get(ledger, "stages"), saved) < 0)
        return error_no_memory(err);
    for (struct layer *layer = stage->layers; layer < stage->layers + stage->old_count; layer++) {
        if (!layer->id) {
            layer->id = (uint64_t)++*last_id;
            if (layer_finish(layer, err) < 0 ||
                shelf->keep(shelf, layer->id, layer->fd, layer->size + layer->marks.size, err) < 0)
                return -1;
        }
        if (json_array_append_new(json_object_get(saved, "layers"), layer_describe(layer)) < 0 ||
            json_array_append_new(json_object_get(ledger, "files"), json_integer((json_int_t)layer->id)) < 0)
            return error_no_memory(err);
    }
    return 0;
}

int ledger_save(struct update *update, struct error *err)
{
    json_int_t last_id = integer_at(update->shelf->ledger(update->shelf), "last_id");
    json_t *ledger = json_pack("{s:i, s:O, s:o, s:I, s:[], s:[]}", "version", VERSION, "specs", update->chain->specs,
                               "census", census_save(&update->census), "origins",
                               (json_int_t)(update->files.size / sizeof(struct origin_file)), "stages", "files");
    int status = ledger ? 0 : error_no_memory(err);
    for (uint32_t i = 0; status == 0 && i < update->chain->count; i++)
        status = save_stage(&update->stages[i], ledger, &last_id, err);
    if (status == 0 && json_object_set_new(ledger, "last_id", json_integer(last_id)) < 0)
        status = error_no_memory(err);
    if (status == 0)
        status = update->shelf->commit(update->shelf, ledger, err);
    json_decref(ledger);
    return status;
}
