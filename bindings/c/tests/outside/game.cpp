#include <chunkvault.h>

#include <cstdio>
#include <memory>

int main() {
    CvStore *opened;
    if (cv_open_in_memory(&opened) != CV_STATUS_OK) return std::puts(cv_last_error()), 1;
    std::unique_ptr<CvStore, decltype(&cv_store_free)> store(opened, cv_store_free);
    auto pin = [](void *, CvTransaction *tx) -> int32_t { return cv_tx_pin_history(tx, "undo", 1); };
    CvCounters counters;
    return cv_write(store.get(), nullptr, true, pin, nullptr, nullptr) != CV_STATUS_OK ||
           cv_counters(store.get(), &counters) != CV_STATUS_OK || counters.revision != 1;
}
