/* Only the main thread gets the KeyboardInterrupt. Any other thread whose commands were dropped
 * would take their arrays for finished, so its next use of the queue fails. */
#include "core/dropped.h"

#include "core/error.h"
#include "core/signals.h"

struct rt_notice {
    long thread, interruption;
    rt_notice *next;
};

atomic_long rt_interruptions;
static _Thread_local long last_told; /* the latest interruption for which this thread has failed */

long rt_thread_number(void)
{
    static atomic_long last = RT_MAIN_THREAD;
    static _Thread_local long number;
    if (rt_is_main_thread())
        return RT_MAIN_THREAD;
    return number ? number : (number = ++last);
}

static int tell(long interruption, const char *what)
{
    last_told = rt_max(last_told, interruption);
    return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                   "%s was interrupted by Ctrl-C, so its results are incomplete: submit it again",
                   what);
}

int rt_check_not_dropped(const numba_rt_event *event)
{
    return event->dropped_by ? tell(event->dropped_by, "a command that this waits for") : 0;
}

static rt_notice *notice_for(long thread, rt_notice *notice)
{
    while (notice && notice->thread != thread)
        notice = notice->next;
    return notice;
}

void rt_post_dropped(const numba_rt_event *event)
{
    if (event->submitter == RT_NO_THREAD)
        return;
    numba_rt_queue *queue = event->queue;
    rt_notice *notice = notice_for(event->submitter, queue->notices);
    if (!notice && (notice = malloc(sizeof *notice))) {
        *notice = (rt_notice){event->submitter, 0, queue->notices};
        queue->notices = notice;
    }
    if (notice)
        notice->interruption = rt_max(notice->interruption, event->dropped_by);
}

int rt_check_notices(numba_rt_queue *queue)
{
    long thread = rt_thread_number(), interruption = 0;
    pthread_mutex_lock(&queue->lock);
    rt_notice *first = queue->notices, *own = notice_for(thread, first);
    if (own) { /* the first takes its place */
        interruption = own->interruption;
        own->thread = first->thread;
        own->interruption = first->interruption;
        queue->notices = first->next;
        free(first);
    }
    pthread_mutex_unlock(&queue->lock);
    return interruption > last_told ? tell(interruption, "an earlier command on this queue") : 0;
}

void rt_free_notices(numba_rt_queue *queue)
{
    for (rt_notice *notice; (notice = queue->notices); free(notice))
        queue->notices = notice->next;
}
