/* Keeps OpenCV's loops on the thread that calls them. */
#ifndef STOKER_MODULES_OPENCV_ONE_THREAD_H
#define STOKER_MODULES_OPENCV_ONE_THREAD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Before and after each loop of one item in which a thread uses OpenCV. A fork waits until no
 * thread is between the two. */
void one_thread_enter(void);
void one_thread_leave(void);

#ifdef __cplusplus
}
#endif
#endif
