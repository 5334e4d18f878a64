/* The one function that XLA calls, from any of its threads, for every kernel. */
#ifndef RT_XLA_HANDLER_H
#define RT_XLA_HANDLER_H

#include "xla/call.h"

/* Takes this thread's failure, and gives its text, which the caller frees. It may give NULL. */
typedef char *rt_xla_describer(void);

/* Before XLA learns of the handler. */
void rt_xla_open(rt_xla_queues queues, rt_xla_describer *describe_failure);
/* Later calls fail. Says whether the earlier ones have all returned. */
bool rt_xla_close(void);

rt_xla_error *rt_xla_handler(rt_xla_frame *frame);

#endif
