build/driver: driver.c tangere.h library
	mkdir -p build
	$(CC) -Wall -Wextra $(CFLAGS) driver.c -o $@ $(LINK)

include library.mk
