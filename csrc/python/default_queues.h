/* The queues that Python chooses. */
#ifndef RT_PYTHON_DEFAULT_QUEUES_H
#define RT_PYTHON_DEFAULT_QUEUES_H

#include "python/common.h"

/* A new reference to the queue that NumPy arrays belong to. Takes the GIL. */
numba_rt_queue *rt_ask_numpy_queue(void);

#endif
