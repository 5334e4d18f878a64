/* Copies commands, with their arguments and plans, for a replay. */
#include "core/kept.h"

#include "core/error.h"
#include "core/fault_buffer.h"
#include "core/meminfo.h"
#include "core/queue.h"

_Thread_local rt_kept **rt_keeping;

static void *append(char **end, const void *data, size_t size)
{
    void *place = memcpy(*end, data, size);
    *end += size;
    return place;
}

int rt_keep(numba_rt_queue *queue, const numba_rt_command *command)
{
    size_t slots = command->kind == NUMBA_RT_LAUNCH ? (size_t)command->launch.count : 0;
    size_t memory_size = command->memory_count * sizeof(NRT_MemInfo *);
    rt_kept *kept =
        malloc(sizeof *kept + memory_size + slots * (sizeof(uint64_t) + sizeof(int32_t)) +
               (command->kind == NUMBA_RT_COPY ? sizeof(numba_rt_plan) : 0));
    if (!kept)
        return rt_fail_no_memory();
    *kept = (rt_kept){.command = *command, .queue = queue};
    rt_queue_retain(queue);
    for (size_t i = 0; i < command->memory_count; i++)
        rt_meminfo_retain(command->memory[i]);

    char *end = (char *)(kept + 1);
    numba_rt_launch *launch = &kept->command.launch;
    if (memory_size)
        kept->command.memory = append(&end, command->memory, memory_size);
    if (command->kind == NUMBA_RT_COPY)
        kept->command.plan = append(&end, command->plan, sizeof(numba_rt_plan));
    if (command->kind == NUMBA_RT_LAUNCH) {
        launch->values = kept->values = append(&end, launch->values, slots * sizeof(uint64_t));
        launch->types = append(&end, launch->types, slots * sizeof(int32_t));
    }
    if (command->fault) { /* each run gets a fault buffer of its own */
        kept->command.fault = NULL;
        kept->reporter = rt_fault_program(command->fault);
        while (launch->types[kept->fault_slot] != NUMBA_RT_ARG_POINTER ||
               launch->values[kept->fault_slot] != (uintptr_t)rt_fault_buffer(command->fault))
            kept->fault_slot++;
    }
    *rt_keeping = kept;
    rt_keeping = &kept->next;
    return 0;
}

void rt_kept_free(rt_kept *kept)
{
    for (rt_kept *next; kept; kept = next) {
        next = kept->next;
        for (size_t i = 0; i < kept->command.memory_count; i++)
            rt_meminfo_release(kept->command.memory[i]);
        numba_rt_queue_release(kept->queue);
        free(kept);
    }
}
