# Writes the files in SOURCES to OUTPUT, each as {"stem", "text"}.
set(entries "")
foreach(source IN LISTS SOURCES)
  cmake_path(GET source STEM stem)
  file(READ ${source} text)
  string(APPEND entries "{\"${stem}\", R\"source(${text})source\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")
