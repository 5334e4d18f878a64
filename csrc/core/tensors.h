/* Memory that belongs to a PyTorch tensor, whose autograd must hear of every write. */
#ifndef RT_CORE_TENSORS_H
#define RT_CORE_TENSORS_H

#include "core/objects.h"

/* Before a command runs; gives how many tensors it uses. Fails if a tensor no longer has the memory
 * that the command uses. */
int rt_tell_tensors(const numba_rt_command *command);
/* The same, before the host uses that memory itself. */
int rt_tell_tensor(const NRT_MemInfo *meminfo, bool writes);

#endif
