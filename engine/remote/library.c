#include "engine/remote/library.h"

#include <dlfcn.h>
#include <pthread.h>

static int bind_functions(struct library *library, struct error *err)
{
    void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
    bool found = handle != nullptr;
    for (size_t i = 0; found && library->names[i]; i++) {
        void *function = dlsym(handle, library->names[i]);
        memcpy((char *)library->functions + i * sizeof function, &function, sizeof function);
        found = function != nullptr;
    }
    if (!found) {
        error_set(err, ENOSYS, "cannot load %s: %s", library->soname, dlerror());
        return error_hint(err, "install the package %s", library->package);
    }
    if (library->prepare)
        library->prepare();
    library->loaded = true;
    return 0;
}

int library_load(struct library *library, struct error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards every library's `loaded` */
    pthread_mutex_lock(&lock);
    int status = library->loaded ? 0 : bind_functions(library, err);
    pthread_mutex_unlock(&lock);
    return status;
}
