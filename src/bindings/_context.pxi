# Contexts, statuses, progress and Ctrl-C.

cdef extern from * nogil:
    """
    #ifdef _WIN32
    #include <windows.h>
    static double seconds_now(void) { return GetTickCount64() * 1e-3; }
    #else
    #include <time.h>
    static double seconds_now(void) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return now.tv_sec + now.tv_nsec * 1e-9;
    }
    #endif
    """
    double seconds_now()

# Taking the GIL can mean waiting for another thread, so signals are checked only this often.
cdef double SIGNAL_INTERVAL = 0.1
# For the same reason, progress is passed on only once the share done has risen by this much.
cdef double PROGRESS_STEP = 0.02

version = texseg_version().decode()


cdef class Context:
    """One thread's way into the core. `cpu_cap` is 0 for baseline, 1 for AVX2, 2 for AVX-512."""

    cdef texseg_context *pointer
    cdef double next_check, next_share
    cdef object progress
    cdef object interruption
    cdef readonly int cpu_level

    def __cinit__(self, size_t threads, int cpu_cap, progress=None):
        self.pointer = texseg_context_create(NULL)
        if self.pointer == NULL:
            raise MemoryError
        self.report_to(progress)
        self.cpu_level = texseg_context_cap_cpu(self.pointer, <texseg_cpu_level>cpu_cap)
        texseg_context_set_threads(self.pointer, threads)
        texseg_context_set_progress(self.pointer, on_report, <void *>self)

    def __dealloc__(self):
        texseg_context_destroy(self.pointer)

    cpdef report_to(self, progress):
        """Start afresh with this callback, which may be None."""
        self.next_check = seconds_now() + SIGNAL_INTERVAL
        self.progress = progress
        self.next_share = INFINITY if progress is None else PROGRESS_STEP

    def keep_memory(self, bint keep):
        texseg_context_keep_memory(self.pointer, keep)

    cdef int interrupted(self, double share, bint phases) noexcept:
        try:
            PyErr_CheckSignals()
            if phases and hasattr(self.progress, "before_phases"):
                self.progress.before_phases()
            if share >= self.next_share:
                self.next_share = min(share + PROGRESS_STEP, 1.0) if share < 1.0 else INFINITY
                self.progress(share)
        except BaseException as error:
            self.interruption = error
        self.next_check = seconds_now() + SIGNAL_INTERVAL
        return self.interruption is not None

    cdef check(self, texseg_status status):
        if status == TEXSEG_OK:
            return
        if self.interruption is not None:
            error, self.interruption = self.interruption, None
            raise error
        message = texseg_context_message(self.pointer).decode(errors="replace")
        raise (MemoryError if status == TEXSEG_OUT_OF_MEMORY else ValueError)(message)


cdef int on_report(void *context, const char *stage, double done) noexcept nogil:
    cdef double share = texseg_context_share_done((<Context>context).pointer)
    cdef bint phases = strcmp(stage, "phases") == 0
    cdef bint due = phases or share >= (<Context>context).next_share
    if not due and seconds_now() < (<Context>context).next_check:
        return 0
    with gil:
        return (<Context>context).interrupted(share, phases)


cdef void *address(array) except? NULL:
    """Where a NumPy array's data begins, or NULL for None. The caller keeps the array alive."""
    if array is None:
        return NULL
    return <void *><uintptr_t>array.__array_interface__["data"][0]
