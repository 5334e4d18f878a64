/* What numba_rt.jax needs of XLA's handler. numba_rt/_core.pyi gives the signatures. */
#include "python/xla_functions.h"

#include "core/error.h"
#include "core/interpreter.h"
#include "core/queue.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "xla/handler.h"

static PyObject *describe_exception;

static char *describe_failure(void)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *exception = rt_take_error();
    PyObject *text = exception ? PyObject_CallOneArg(describe_exception, exception) : NULL;
    char *copy = text ? strdup(PyBytes_AS_STRING(text)) : NULL;
    PyErr_Clear();
    /* XLA passes on only the text, and a loop that catches its error must still stop. */
    if (exception && PyErr_GivenExceptionMatches(exception, PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    Py_XDECREF(text);
    Py_XDECREF(exception);
    PyGILState_Release(gil);
    return copy;
}

RT_FUNCTION(open_xla_handler)
{
    rt_xla_queues queues;
    PyObject *own, *describer;
    if (!PyArg_ParseTuple(args, "O&O!O", rt_as_queue_object, &queues.shared, &PyList_Type, &own,
                          &describer))
        return NULL;
    if (!(queues.own = calloc((size_t)PyList_GET_SIZE(own), sizeof *queues.own)))
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(own); i++) {
        if (!rt_as_queue_object(PyList_GET_ITEM(own, i), &queues.own[i])) {
            free(queues.own);
            return NULL;
        }
        rt_queue_retain(queues.own[i]);
    }
    rt_queue_retain(queues.shared);
    Py_XSETREF(describe_exception, Py_NewRef(describer));
    rt_xla_open(queues, describe_failure);
    union {
        rt_xla_error *(*function)(rt_xla_frame *frame);
        void *address;
    } handler = {rt_xla_handler};
    return PyCapsule_New(handler.address, NULL, NULL);
}

RT_FUNCTION(close_xla_handler)
{
    (void)args;
    return PyBool_FromLong(rt_xla_close());
}

/* Does all that a first launch would call Python for. */
static int make_ready(numba_rt_program *program, numba_rt_queue *queue)
{
    numba_rt_kernel *kernel = numba_rt_program_kernel(program, queue);
    return kernel ? rt_python.find_table(kernel, queue, &kernel->table) : -1;
}

RT_FUNCTION(add_xla_program)
{
    rt_xla_digest digest;
    numba_rt_queue *queue;
    numba_rt_program *program, *fallback;
    if (!PyArg_ParseTuple(args, "(LL)O&O&O&", &digest.words[0], &digest.words[1],
                          rt_as_queue_object, &queue, rt_as_address, &program, rt_as_address,
                          &fallback))
        return NULL;
    if (make_ready(program, queue) < 0 || (fallback && make_ready(fallback, queue) < 0))
        return rt_raise();
    program->fallback = rt_program_retain(fallback);
    return rt_none_or_raise(rt_xla_add_program(digest, program));
}

PyMethodDef rt_xla_functions[] = {
    RT_ENTRY(open_xla_handler),
    RT_ENTRY(close_xla_handler),
    RT_ENTRY(add_xla_program),
    {0},
};
