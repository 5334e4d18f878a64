/* numba_rt.Event, and lists of dependencies. */
#ifndef RT_PYTHON_EVENT_H
#define RT_PYTHON_EVENT_H

#include "python/common.h"

/* A numba_rt.Event, which takes over the reference. */
PyObject *rt_event_object(numba_rt_event *event);

typedef struct {
    PyObject *handles; /* keeps `events` alive */
    numba_rt_event **events;
    Py_ssize_t count;
} rt_event_list;

int rt_event_list_read(rt_event_list *list, PyObject *events);
void rt_event_list_clear(rt_event_list *list);

#endif
