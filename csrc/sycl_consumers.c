/* The queues on which other libraries use memory of one of ours, which they took by DLPack.
 *
 * That protocol orders only the moment of the hand-over. So for as long as a consumer holds a
 * tensor, each command of the lending queue gets a barrier on either side on the consumer's.
 */
#include "sycl.h"

#include "dpctl_api.h"

struct rt_consumer {
    void *native;
    numba_rt_queue *lender; /* held until the consumer is dismissed */
    atomic_bool dismissed;  /* the lender then frees it */
    rt_consumer *next;
};

rt_consumer *rt_consumer_add(numba_rt_queue *lender, void *handle)
{
    rt_consumer *self = malloc(sizeof *self);
    void *native = self ? rt_dpctl.Queue_Copy(handle) : NULL;
    if (!native) {
        free(self);
        rt_fail_no_memory();
        return NULL;
    }
    rt_queue_retain(lender);
    PyThreadState *gil = rt_release_gil();
    pthread_mutex_lock(&lender->lock);
    *self = (rt_consumer){native, lender, false, lender->consumers};
    lender->consumers = self;
    pthread_mutex_unlock(&lender->lock);
    rt_restore_gil(gil);
    return self;
}

/* It takes no lock: dpnp drops tensors on a thread of the driver, which commands may wait for. */
void rt_consumer_dismiss(rt_consumer *self)
{
    numba_rt_queue *lender = self->lender;
    self->dismissed = true;
    numba_rt_queue_release(lender);
}

static void remove_consumer(rt_consumer **link)
{
    rt_consumer *self = *link;
    *link = self->next;
    rt_dpctl.Queue_Delete(self->native);
    free(self);
}

void rt_consumers_free(numba_rt_queue *lender)
{
    while (lender->consumers)
        remove_consumer(&lender->consumers);
}

static bool put_behind(void *queue, void *event)
{
    void *barrier = rt_dpctl.Queue_SubmitBarrierForEvents(queue, &event, 1);
    if (barrier)
        rt_dpctl.Event_Delete(barrier);
    return barrier;
}

bool rt_consumers_precede(numba_rt_queue *lender)
{
    for (rt_consumer **link = &lender->consumers; *link;) {
        bool is_last_time = (*link)->dismissed; /* its work may outlast its tensors */
        void *so_far = rt_dpctl.Queue_SubmitBarrierForEvents((*link)->native, NULL, 0);
        if (!so_far)
            return false;
        bool ok = put_behind(lender->native, so_far);
        rt_dpctl.Event_Delete(so_far);
        if (!ok)
            return false;
        if (is_last_time)
            remove_consumer(link);
        else
            link = &(*link)->next;
    }
    return true;
}

bool rt_consumers_follow(const numba_rt_event *event)
{
    bool ok = true;
    for (rt_consumer *each = event->queue->consumers; ok && each; each = each->next)
        ok = put_behind(each->native, event->native);
    return ok;
}
