/* The race checker's Python functions. numba_rt/_core.pyi gives their signatures. */
#include "python/race_functions.h"

#include "core/allocation.h"
#include "core/checking.h"
#include "core/races.h"
#include "core/transfer.h"
#include "python/exceptions.h"
#include "python/handles.h"

RT_FUNCTION(count_race_checks)
{
    long change;
    return PyArg_ParseTuple(args, "l", &change) ? PyLong_FromLong(rt_race_checks += change) : NULL;
}

RT_FUNCTION(open_race_observer)
{
    rt_race_plan plan;
    PyObject *regions;
    if (!PyArg_ParseTuple(args, "LLLIO!", &plan.groups, &plan.group_size, &plan.local_granule,
                          &plan.scopes, &PyList_Type, &regions))
        return NULL;
    plan.region_count = rt_min(PyList_GET_SIZE(regions), NUMBA_RT_MAX_ARGS);
    for (int64_t i = 0; i < plan.region_count; i++) {
        rt_region *region = &plan.regions[i];
        if (!PyArg_ParseTuple(PyList_GET_ITEM(regions, i), "O&LL", rt_as_address, &region->start,
                              &region->size, &region->granule))
            return NULL;
    }
    rt_observer *observer = rt_races_open(&plan);
    return observer ? PyLong_FromVoidPtr(observer) : PyErr_NoMemory();
}

RT_FUNCTION(close_race_observer)
{
    rt_observer *observer;
    if (!PyArg_ParseTuple(args, "O&", rt_as_address, &observer))
        return NULL;
    rt_finding found = rt_races_close(observer);
    if (found.kind == RT_NO_MEMORY)
        return PyErr_Format(PyExc_MemoryError, "there is too little memory to check for races");
    if (found.kind == RT_NOTHING)
        Py_RETURN_NONE;
    static const char *const memories[] = {"global", "local", "private"};
    const rt_access *first = &found.earlier, *second = &found.later;
    PyObject *earlier =
        found.kind == RT_UNSET
            ? Py_NewRef(Py_None)
            : Py_BuildValue("ILL", first->site, (long long)first->group, (long long)first->rank);
    return Py_BuildValue("sLKN(ILL)", memories[found.memory], (long long)found.slot,
                         (unsigned long long)found.offset, earlier, second->site,
                         (long long)second->group, (long long)second->rank);
}

RT_FUNCTION(copy_bytes)
{
    numba_rt_queue *queue;
    void *to, *from;
    int64_t size;
    if (!PyArg_ParseTuple(args, "O&O&O&L", rt_as_queue_object, &queue, rt_as_address, &to,
                          rt_as_address, &from, &size))
        return NULL;
    NRT_MemInfo *place = rt_meminfo_with_owner(queue, NULL, 0, NUMBA_RT_USM_DEVICE, NULL);
    int status = place ? rt_copy_now(place, to, from, size) : -1;
    rt_meminfo_release(place);
    return rt_none_or_raise(status);
}

PyMethodDef rt_race_functions[] = {
    RT_ENTRY(count_race_checks),
    RT_ENTRY(open_race_observer),
    RT_ENTRY(close_race_observer),
    RT_ENTRY(copy_bytes),
    {0},
};
