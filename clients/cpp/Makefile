build/driver: driver.cc ../c/tangere.h library
	mkdir -p build
	$(CXX) -std=c++17 -Wall -Wextra $(CXXFLAGS) driver.cc -o $@ $(LINK) -pthread

include ../c/library.mk
