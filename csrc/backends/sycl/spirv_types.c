/* Reads the types of an entry point's parameters from SPIR-V. */
#include "backends/sycl/spirv_types.h"

/* An instruction's first word holds its length and its opcode. */
enum {
    HEADER_WORDS = 5,
    OP_ENTRY_POINT = 15,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FUNCTION = 33,
    OP_FUNCTION = 54,
    WORKGROUP = 4,
    CROSS_WORKGROUP = 5,
};

/* The first instruction behind `after`, which may be NULL, that has this opcode. */
static const uint32_t *next_of(const numba_rt_kernel *kernel, const uint32_t *after,
                               uint16_t opcode)
{
    const uint32_t *words = kernel->code, *end = words + kernel->size / sizeof *words;
    const uint32_t *at = after ? after + (*after >> 16) : words + HEADER_WORDS;
    for (; at < end && *at >> 16; at += *at >> 16)
        if ((uint16_t)*at == opcode)
            return at;
        else if ((uint16_t)*at == OP_FUNCTION) /* all else that we read comes before those */
            break;
    return NULL;
}

static const uint32_t *definition(const numba_rt_kernel *kernel, uint16_t opcode, uint32_t id)
{
    const uint32_t *at = next_of(kernel, NULL, opcode);
    while (at && at[opcode == OP_FUNCTION ? 2 : 1] != id)
        at = next_of(kernel, at, opcode);
    return at;
}

static uint8_t type_code(const numba_rt_kernel *kernel, uint32_t id)
{
    static const struct {
        uint16_t opcode, operand; /* a width, or a storage class */
    } types[NUMBA_RT_ARG_LOCAL + 1] = {
        [NUMBA_RT_ARG_INT8] = {OP_TYPE_INT, 8},
        [NUMBA_RT_ARG_INT16] = {OP_TYPE_INT, 16},
        [NUMBA_RT_ARG_INT32] = {OP_TYPE_INT, 32},
        [NUMBA_RT_ARG_INT64] = {OP_TYPE_INT, 64},
        [NUMBA_RT_ARG_FLOAT32] = {OP_TYPE_FLOAT, 32},
        [NUMBA_RT_ARG_FLOAT64] = {OP_TYPE_FLOAT, 64},
        [NUMBA_RT_ARG_POINTER] = {OP_TYPE_POINTER, CROSS_WORKGROUP},
        [NUMBA_RT_ARG_LOCAL] = {OP_TYPE_POINTER, WORKGROUP},
    };
    for (uint8_t code = 0; code <= NUMBA_RT_ARG_LOCAL; code++) {
        const uint32_t *type =
            types[code].opcode ? definition(kernel, types[code].opcode, id) : NULL;
        if (type && type[2] == types[code].operand)
            return code;
    }
    return NUMBA_RT_ANY_TYPE;
}

void rt_read_spirv_types(const numba_rt_kernel *kernel, uint8_t types[NUMBA_RT_MAX_ARGS])
{
    memset(types, NUMBA_RT_ANY_TYPE, NUMBA_RT_MAX_ARGS);
    const uint32_t *entry = next_of(kernel, NULL, OP_ENTRY_POINT);
    while (entry && strcmp((const char *)&entry[3], kernel->name))
        entry = next_of(kernel, entry, OP_ENTRY_POINT);
    const uint32_t *function = entry ? definition(kernel, OP_FUNCTION, entry[2]) : NULL;
    const uint32_t *signature = function ? definition(kernel, OP_TYPE_FUNCTION, function[4]) : NULL;
    for (uint32_t i = 0; signature && i + 3 < *signature >> 16 && i < NUMBA_RT_MAX_ARGS; i++)
        types[i] = type_code(kernel, signature[i + 3]);
}
