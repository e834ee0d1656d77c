#include "worker/program/python.h"

#include "base/file.h"
#include "model/expr.h"
#include "python/interpreter.h"
#include "source/units.h"
#include "worker/program/channel.h"
#include "worker/program/fill.h"

#include <inttypes.h>
#include <malloc.h>

static const double watched_share = 0.9;

static cJSON *number_named(const char *name, double number)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, name, number);
    return object;
}

void python_watch(double timeout_s)
{
    if (interpreter_folder())
        interpreter_ask(PYTHON_HOST, "watch", number_named("seconds", watched_share * timeout_s),
                        NULL, &(struct error){0});
}

/* Triton reads a kernel's source from its file, so the plugin's files are real ones. */
static int write_files(const struct loaded_plugin *plugin, const char *folder, struct error *err)
{
    SCOPED(units_clear) unit_list units = {0};
    units_split(plugin->source->filename, text_string(&plugin->image), &units);
    for (const struct source_unit *unit = units.items + units.count; unit-- > units.items;) {
        AUTO(free) char *path = xasprintf("%s/%s", folder, unit->name);
        if (!path_stays_inside(unit->name))
            return error_set(err, ERROR_INVALID, "\"%.200s\" is outside the plugin's folder",
                             unit->name);
        TRY(file_write(path, unit->text, strlen(unit->text), err));
    }
    return 0;
}

static int load(const struct job *job, struct loaded_plugin *plugin, struct error *err)
{
    static int count;
    if (!interpreter_folder())
        return error_set(err, ERROR_UNAVAILABLE, "%s needs Python: %s", plugin->source->filename,
                         job->no_python);
    if (plugin->python)
        return 0;
    AUTO(free) char *folder = xasprintf("%s/plugins/%d", interpreter_folder(), ++count);
    TRY(write_files(plugin, folder, err));
    plugin_announce_host_code(plugin);
    plugin->has_outside_inputs = true; /* its packages may be the user's own */
    cJSON *request = cJSON_CreateObject();
    cJSON_AddStringToObject(request, "folder", folder);
    cJSON_AddStringToObject(request, "filename", plugin->source->filename);
    int status = interpreter_ask_number(PYTHON_HOST, "load", request, &plugin->python, err);
    fegetmode(&plugin->float_mode);
    fesetmode(FE_DFL_MODE);
    return status;
}

static int add_shape(const struct program *program, const struct buffer *buffer, cJSON *json,
                     struct error *err)
{
    cJSON *shape = buffer->spec->shape.count ? cJSON_AddArrayToObject(json, "shape") : NULL;
    double product = 1;
    LIST_EACH(expr, buffer->spec->shape) {
        int64_t size;
        TRY(expr_evaluate(*expr, &program->names, &size, err));
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)size));
        product *= (double)MAX(size, 0);
    }
    if (shape && product != (double)buffer->count)
        return error_set(err, ERROR_INVALID,
                         "the shape of buffer \"%s\" has %.0f elements, and its count is %zu",
                         buffer->spec->name, product, buffer->count);
    return 0;
}

static int add_buffers(const struct program *program, cJSON *list, struct error *err)
{
    PROGRAM_BUFFERS(buffer, program) {
        cJSON *json = number_named("address", (double)buffer->memory.address);
        cJSON_AddItemToArray(list, json);
        cJSON_AddStringToObject(json, "name", buffer->spec->name);
        cJSON_AddStringToObject(json, "type", dtype_names[buffer->spec->type]);
        cJSON_AddStringToObject(json, "role", buffer_role_names[buffer->spec->role]);
        cJSON_AddNumberToObject(json, "size", (double)buffer->memory.size);
        cJSON_AddNumberToObject(json, "count", (double)buffer->count);
        cJSON_AddBoolToObject(json, "has_length", buffer->spec->length != NULL);
        TRY(add_shape(program, buffer, json, err));
    }
    return 0;
}

/* With their values at this point. */
static cJSON *values_of(const struct program *program, const param_list *params)
{
    cJSON *values = cJSON_CreateObject();
    LIST_EACH(param, *params)
        cJSON_AddNumberToObject(values, param->name,
                                (double)params_find(&program->names, param->name)->value);
    return values;
}

static cJSON *describe_steps(const struct variant *variant)
{
    struct variant working = {
        .buffers = variant->buffers, .setup = variant->setup, .steps = variant->steps};
    AUTO(free) char *text = codec_to_string(&variant_codec, &working);
    return cJSON_CreateString(text);
}

int python_open(struct program *program, struct error *err)
{
    const struct problem *problem = program->problem;
    AUTO(cJSON_Delete) cJSON *request = number_named("problem", (double)problem->model);
    if (!plugin_formats[program->plugin->source->format].is_python)
        return problem->kernelbench
                   ? error_set(err, ERROR_INVALID, "only a .py can enter a KernelBench problem")
                   : 0;
    TRY(load(program->job, program->plugin, err));
    TRY(add_buffers(program, cJSON_AddArrayToObject(request, "buffers"), err));
    cJSON_AddNumberToObject(request, "plugin", (double)program->plugin->python);
    cJSON_AddBoolToObject(request, "on_gpu", program->device->info.kind == RUNS_ON_GPU);
    cJSON_AddStringToObject(request, "library",
                            array_library_names[variant_arrays(program->variant)]);
    cJSON_AddNumberToObject(request, "stream", (double)(uintptr_t)program->device->stream);
    cJSON_AddBoolToObject(request, "is_reference",
                          string_list_has(&problem->reference, program->variant->name));
    json_put(request, "params", values_of(program, &program->variant->params));
    json_put(request, "sizes", values_of(program, &problem->params));
    json_put(request, "steps_text", describe_steps(program->variant));
    return interpreter_ask_number(PYTHON_HOST, "open_program", STEAL(request), &program->python,
                                  err);
}

static int tell(const struct program *program, const char *method, struct error *err)
{
    return program->python ? interpreter_ask(program->python, method, NULL, NULL, err) : 0;
}

void python_close(const struct program *program)
{
    tell(program, "close", &(struct error){0});
}

static int add_argument(const struct program *program, const struct argument *argument, cJSON *list,
                        struct error *err)
{
    cJSON *json = cJSON_CreateObject();
    int64_t value = 0;
    cJSON_AddItemToArray(list, json);
    if (argument->kind == ARGUMENT_SCALAR) {
        TRY(scalar_store(&argument->scalar, &program->names, argument->type, &value, err));
        AUTO(free) char *text = dtype_format(argument->type, &value);
        cJSON_AddStringToObject(json, dtype_is_float(argument->type) ? "float" : "int", text);
    }
    if (argument->offset) {
        TRY(expr_evaluate(argument->offset, &program->names, &value, err));
        cJSON_AddNumberToObject(json, "offset", (double)value);
    }
    if (argument->kind == ARGUMENT_BUFFER || argument->bytes)
        cJSON_AddStringToObject(json, argument->bytes ? "bytes" : "buffer",
                                argument->bytes ?: argument->buffer);
    if (argument->kind == ARGUMENT_STREAM || argument->kind == ARGUMENT_STATE)
        cJSON_AddTrueToObject(json, argument->buffer);
    LIST_EACH(member, argument->members)
        TRY(add_argument(program, member,
                         json_get(json, "struct") ?: cJSON_AddArrayToObject(json, "struct"), err));
    return 0;
}

int python_bind(const struct program *program, struct action *action, struct error *err)
{
    const struct step *step = action->step;
    AUTO(cJSON_Delete) cJSON *request = number_named("program", (double)program->python);
    cJSON *arguments = cJSON_AddArrayToObject(request, "args"),
          *returns = cJSON_AddArrayToObject(request, "returns");
    LIST_EACH(argument, step->args)
        TRY(add_argument(program, argument, arguments, err));
    LIST_EACH(name, step->returns.buffers)
        cJSON_AddItemToArray(returns, cJSON_CreateString(*name));
    cJSON_AddStringToObject(request, "name", step->call);
    cJSON_AddStringToObject(request, "role",
                            step == program->variant->setup      ? "setup"
                            : step == program->variant->teardown ? "teardown"
                                                                 : "step");
    return interpreter_ask_number(PYTHON_HOST, "bind", STEAL(request), &action->python, err);
}

int python_call(const struct action *action, struct error *err)
{
    int status = interpreter_ask(action->python, "run", NULL, NULL, err);
    if (status < 0)
        mallopt(M_PERTURB, 0);
    return status;
}

int python_check_params(const struct program *program, struct error *err)
{
    return tell(program, "check_params", err);
}

int python_prepare(const struct program *program, struct error *err)
{
    return tell(program, "prepare", err);
}

int python_collect(const struct program *program, struct error *err)
{
    if (program->python)
        mallopt(M_PERTURB, 0);
    return tell(program, "collect", err);
}

/* On the cpu, malloc() fills what it hands out with the opposite of a byte, until the launch has ended. */
int python_poison(const struct program *program, enum poison poison, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *blocks = NULL;
    uint16_t pattern = shared_memory_pattern(poison);
    if (program->python && program->device->info.kind == RUNS_ON_CPU)
        mallopt(M_PERTURB, 0x100 | (uint8_t) ~(pattern >> 8));
    else if (program->python)
        TRY(interpreter_ask(PYTHON_HOST, "list_free_blocks", NULL, &blocks, err));
    JSON_EACH(block, blocks)
        TRY(program->device->ops->fill(program->device, (uintptr_t)block->child->valuedouble,
                                       pattern, (size_t)block->child->next->valuedouble, err));
    return 0;
}

void python_add_warnings(const struct program *program, struct result *result)
{
    AUTO(cJSON_Delete) cJSON *warnings = NULL;
    if (program->python)
        interpreter_ask(program->python, "report", NULL, &warnings, &(struct error){0});
    JSON_EACH(words, warnings)
        result_warn(result, words->child->valuestring, words->child->next->next->valuestring, "%s",
                    words->child->next->valuestring);
}

int python_describe_problem(const struct job *job, struct loaded_plugin *definer,
                            struct problem *problem, const struct device *device, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *found = NULL;
    int64_t model;
    TRY(load(job, definer, err));
    cJSON *request = number_named("plugin", (double)definer->python);
    cJSON_AddBoolToObject(request, "on_gpu", device->info.kind == RUNS_ON_GPU);
    TRY(interpreter_ask_number(PYTHON_HOST, "open_problem", request, &model, err));
    TRY(interpreter_ask(model, "describe", NULL, &found, err));
    TRY(interpreter_ask(PYTHON_HOST, "give_back_memory", NULL, NULL, err));
    TRY(codec_read(&buffer_specs_codec, json_get(found, "buffers"), &problem->buffers, err));
    LIST_EACH(spec, problem->buffers) {
        spec->is_made = role_is_input(spec->role) && cJSON_IsTrue(json_get(found, "makes_inputs"));
        if (problem->tolerance)
            codec_clear(POINTER_TO(&tolerance_codec), &spec->tolerance);
    }
    problem->model = model;
    return 0;
}

int python_make_input(const struct problem *problem, const struct buffer_spec *spec, uint64_t seed,
                      struct host_array *array, struct error *err)
{
    cJSON *request = number_named("seed", (double)(seed & JSON_INTEGER_LIMIT));
    cJSON_AddStringToObject(request, "name", spec->name);
    cJSON_AddNumberToObject(request, "address", (double)(uintptr_t)array->data);
    cJSON_AddNumberToObject(request, "size", (double)array->size);
    TRY(interpreter_ask(problem->model, "write_input", request, NULL, err));
    return interpreter_ask(PYTHON_HOST, "give_back_memory", NULL, NULL, err);
}
