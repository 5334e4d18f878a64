/* How a launch in compiled host code finds the program that it should run now.
 *
 * The other half is numba_rt/njit/launch_sites.py.
 */
#include "python/launch_site.h"

#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"
#include "python/watch.h"

/* Never freed, since numba never frees the code that points here. */
struct numba_rt_site {
    numba_rt_program
        *_Atomic program;    /* NULL before the first launch, and once its owner is gone */
    rt_watch *_Atomic watch; /* under which the program is right; NULL if it always is */
    atomic_long readers;     /* the threads that look at the watch without the GIL */
};

typedef struct {
    PyObject_HEAD
    numba_rt_site *site;
} site_owner;

static bool is_current(numba_rt_site *site)
{
    site->readers++;
    const rt_watch *watch = site->watch;
    bool holds = !watch || rt_watch_surely_holds(watch);
    site->readers--;
    if (holds)
        return true;
    PyGILState_STATE gil = PyGILState_Ensure();
    holds = !site->watch || rt_watch_holds(site->watch);
    PyGILState_Release(gil);
    return holds;
}

numba_rt_program *numba_rt_program_find(const char *token, numba_rt_site **found)
{
    numba_rt_site *site = __atomic_load_n(found, __ATOMIC_ACQUIRE);
    numba_rt_program *program = site && (!site->watch || is_current(site)) ? site->program : NULL;
    if (program)
        return program;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *owner = PyObject_CallFunction(rt_registered.find_program, "s", token);
    if (owner) {
        site = ((site_owner *)owner)->site;
        program = site->program;
        __atomic_store_n(found, site, __ATOMIC_RELEASE);
    } else {
        rt_fail_from_python();
    }
    Py_XDECREF(owner);
    PyGILState_Release(gil);
    return program;
}

static void set_program(numba_rt_site *site, numba_rt_program *program, PyObject *watch)
{
    site->program = program;
    PyObject *earlier = (PyObject *)atomic_exchange(&site->watch, (rt_watch *)Py_XNewRef(watch));
    if (!site->readers) /* else it must be left to them */
        Py_XDECREF(earlier);
}

/* _point_to(address, watch or None). The caller keeps the program alive. */
static PyObject *owner_point_to(PyObject *object, PyObject *args)
{
    site_owner *self = (site_owner *)object;
    numba_rt_program *program;
    PyObject *watch;
    if (!PyArg_ParseTuple(args, "O&O", rt_as_address, &program, &watch))
        return NULL;
    if (!self->site && !(self->site = calloc(1, sizeof *self->site)))
        return PyErr_NoMemory();
    set_program(self->site, program, Py_IS_TYPE(watch, &rt_watch_class) ? watch : NULL);
    Py_RETURN_NONE;
}

static int owner_traverse(PyObject *self, visitproc visit, void *arg)
{
    numba_rt_site *site = ((site_owner *)self)->site;
    PyObject *watch = site ? (PyObject *)site->watch : NULL;
    Py_VISIT(watch);
    return 0;
}

static int owner_clear(PyObject *self)
{
    if (((site_owner *)self)->site)
        set_program(((site_owner *)self)->site, NULL, NULL);
    return 0;
}

static void owner_dealloc(PyObject *self)
{
    PyObject_GC_UnTrack(self);
    owner_clear(self);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef owner_methods[] = {{"_point_to", owner_point_to, METH_VARARGS, NULL}, {0}};

PyTypeObject rt_launch_site_class = {
    .ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "numba_rt._core.LaunchSite",
    .tp_basicsize = sizeof(site_owner),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
    .tp_new = PyType_GenericNew,
    .tp_traverse = owner_traverse,
    .tp_clear = owner_clear,
    .tp_dealloc = owner_dealloc,
    .tp_methods = owner_methods,
};
