project('kgauge', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE', '-DKGAUGE_VERSION="@0@"'.format(meson.project_version()),
  '-ffp-contract=off', # a seed gives the same inputs on every processor, and on the GPU
  '-Wshadow', '-Wstrict-prototypes', '-Wformat=2', '-Wvla',
  '-Wno-missing-field-initializers', '-Wno-unused-parameter',
  language: 'c')

threads = dependency('threads')
libm = cc.find_library('m')

# Files inside the binary, as pairs of a name and a file or target. See src/base/asset.h.
assets = []

subdir('scripts')
subdir('kernels')
subdir('plugins')
subdir('schema')
if get_option('dashboard')
  subdir('web')
endif
subdir('src')
kgauge = executable('kgauge', kgauge_main, dependencies: kgauge_dependency, install: true)
subdir('packaging')
subdir('tests')
subdir('tests/fuzz')

summary('GPU architectures', have_cuda ? cuda_archs : 'none: no CUDA toolkit, so cpu only')
