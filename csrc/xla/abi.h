/* The part of XLA's foreign function interface that the handler uses, under names of our own.
 *
 * It lets the package build without jaxlib. Each struct ends with the last member that we touch,
 * and XLA's may be longer. tests/frameworks/test_xla_abi.py holds this against jaxlib's header.
 */
#ifndef RT_XLA_ABI_H
#define RT_XLA_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { RT_XLA_MAJOR = 0, RT_XLA_MINOR = 3 };

enum {
    RT_XLA_ASKS_FOR_METADATA = 1, /* a kind of extension */
    RT_XLA_ARRAY = 1,             /* a kind of attribute */
    RT_XLA_INT64 = 5,             /* a dtype */
    RT_XLA_INTERNAL = 13,         /* an error's code */
};

typedef struct rt_xla_error rt_xla_error;

typedef struct rt_xla_extension {
    size_t size;
    int kind;
    struct rt_xla_extension *next;
} rt_xla_extension;

/* Most structs start with this. */
typedef struct {
    size_t size; /* up to the end of the last member that its maker knows */
    rt_xla_extension *extension;
} rt_xla_head;

typedef struct {
    rt_xla_head head;
    int major, minor;
} rt_xla_version;

typedef struct {
    size_t size;
    rt_xla_version version;
    uint32_t traits;
} rt_xla_metadata;

typedef struct {
    rt_xla_extension extension;
    rt_xla_metadata *metadata;
} rt_xla_metadata_request;

typedef struct {
    rt_xla_head head;
    const char *message;
    int code;
} rt_xla_error_request;

typedef struct {
    rt_xla_head head;
    rt_xla_version version;
    const void *internal;
    rt_xla_error *(*make_error)(rt_xla_error_request *request);
} rt_xla_api;

typedef struct {
    rt_xla_head head;
    int dtype;
    char *data;
    int64_t rank;
    const int64_t *shape;
} rt_xla_buffer;

typedef struct {
    rt_xla_head head;
    int64_t count;
    const int *kinds;
    rt_xla_buffer **buffers;
} rt_xla_buffers;

typedef struct {
    int dtype;
    size_t count;
    const void *data;
} rt_xla_array;

typedef struct {
    rt_xla_head head;
    int64_t count;
    const int *kinds;
    const void *names;
    const void **values;
} rt_xla_attributes;

typedef struct {
    rt_xla_head head;
    const rt_xla_api *api;
    void *context;
    int stage;
    rt_xla_buffers operands, results;
    rt_xla_attributes attributes;
} rt_xla_frame;

/* The least `size` of a struct that has this member. */
#define RT_XLA_SIZE_WITH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

#endif
