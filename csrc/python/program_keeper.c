/* Frees a program and its code once neither Python nor a command needs them.
 *
 * A program holds its owner, which holds the keeper. The garbage collector is shown that cycle only
 * while the program is not in use, so a use costs one atomic addition and needs no GIL.
 */
#include "python/program_keeper.h"

#include "core/interpreter.h"
#include "core/program.h"
#include "python/handles.h"

typedef struct {
    PyObject_HEAD
    numba_rt_program *program;
} keeper;

/* ProgramKeeper(address) */
static PyObject *keeper_new(PyTypeObject *class, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    numba_rt_program *program;
    if (!PyArg_ParseTuple(args, "O&", rt_as_address, &program))
        return NULL;
    keeper *self = (keeper *)class->tp_alloc(class, 0);
    if (self)
        self->program = program;
    return (PyObject *)self;
}

static int keeper_traverse(PyObject *self, visitproc visit, void *arg)
{
    const numba_rt_program *program = ((keeper *)self)->program;
    if (!program->uses)
        Py_VISIT(program->owner);
    return 0;
}

static void keeper_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    numba_rt_program *program = ((keeper *)self)->program;
    PyObject *owner = program->owner;
    if (!rt_exiting) /* when a driver may be gone */
        rt_program_free(program);
    Py_DECREF(owner);
    Py_TYPE(self)->tp_free(self);
}

PyTypeObject rt_program_keeper_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.ProgramKeeper",
    .tp_basicsize = sizeof(keeper),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = keeper_new,
    .tp_traverse = keeper_traverse,
    .tp_dealloc = keeper_dealloc,
};
