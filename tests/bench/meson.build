executable('meter_loop', 'meter_loop.c', dependencies: core_dep)
