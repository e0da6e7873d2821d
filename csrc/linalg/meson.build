sources += files()
kernel_sources += files()
